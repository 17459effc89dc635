"""PDFs and Word documents, which are written here as simply as their formats allow."""

import zipfile

import pytest

from semgen_hf.data.documents.reading import read_document
from semgen_hf.data.documents.sentences import prose_of
from semgen_hf.language.language import Language

PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def line(height, text, size=12):
    return f"BT /F {size} Tf 72 {height} Td ({text}) Tj ET "


def write_pdf(path, pages):
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for content in pages:
        place = f"/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page{place}/Resources<</Font<</F 3 0 R>>>>>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n")
    return path


def test_a_pdfs_sentence_runs_past_page_numbers_running_heads_note_marks_and_hyphens(tmp_path):
    first = line(760, "BIRDS OF THE MARSH") + line(600, "The heron", 20) + line(130, "It stood in the wide estu-")
    first += line(116, "ary all day, and then it") + line(40, "17")
    second = line(760, "BIRDS OF THE MARSH") + line(680, "flew) Tj /F 7 Tf (1) Tj /F 12 Tf ( away.")
    second += line(40, "Page 18")
    heading, paragraph = read_document(write_pdf(tmp_path / "a.pdf", [first, second])).paragraphs
    assert (heading.text, heading.level) == ("The heron", 1)
    words = " ".join(prose_of(paragraph, Language()).text.split())
    assert words == "It stood in the wide estuary all day, and then it flew away."


def test_a_scan_is_refused_and_a_scanned_page_is_reported(tmp_path):
    with pytest.raises(ValueError, match=r"It is a scan.*OCR"):
        read_document(write_pdf(tmp_path / "a.pdf", [PICTURE]))
    with pytest.warns(UserWarning, match="only pictures.*page 2"):
        read_document(write_pdf(tmp_path / "a.pdf", [line(600, "A heron."), PICTURE]))


def test_a_word_document_gives_its_text_as_it_now_stands(tmp_path):
    body = """<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Birds</w:t></w:r></w:p>
    <w:p><w:r><w:t xml:space="preserve">A he</w:t></w:r><w:del><w:r><w:delText>n</w:delText></w:r></w:del>
    <w:ins><w:r><w:rPr><w:b/></w:rPr><w:t>ron &lt;b&gt;</w:t></w:r></w:ins></w:p>"""
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as file:
        file.writestr("word/document.xml", f"<w:document {NAMESPACE}><w:body>{body}</w:body></w:document>")
    paragraphs = read_document(tmp_path / "a.docx").paragraphs
    assert [(paragraph.text, paragraph.level) for paragraph in paragraphs] == [("Birds", 1), ("A heron <b>", 0)]


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.documents.reading.find_spec", lambda name: None)
    with pytest.raises(OSError, match=r"semgen-hf\[documents\]"):
        read_document(write_pdf(tmp_path / "a.pdf", [line(600, "A heron.")]))
