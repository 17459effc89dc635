"""`semgen dictionary add`, `list`, `remove` and `push`."""

import argparse
import json

from .options import Commands, add_json, add_language
from .waiting import starting


def add_commands(commands: Commands) -> None:
    summary = "keep the dictionaries that words are looked up in"
    parser = commands.add_parser("dictionary", help=summary, description=f"{summary.capitalize()}.")
    steps = parser.add_subparsers(required=True, metavar="STEP")

    add = steps.add_parser("add", help="install a dictionary", description="Install a dictionary, to use by default.")
    sources = "wiktionary (a download of about 3 GB), a file, a folder, a web address or a Hub id"
    add.add_argument("source", metavar="SOURCE", help=sources)
    add.add_argument("--name", help="what --dictionary calls it (default: from the name of SOURCE)")
    add.add_argument("--replace", action="store_true", help="replace an installed dictionary of that name")
    add_language(add, "of its headwords (default: the one that the file names, or en)")
    add.set_defaults(run=run_add)

    show = steps.add_parser("list", help="list the dictionaries", description="List the installed dictionaries.")
    add_json(show)
    show.set_defaults(run=run_list)

    remove = steps.add_parser("remove", help="delete a dictionary", description="Delete an installed dictionary.")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(run=run_remove)

    about_push = "Publish an installed dictionary as a data set. Log in first, with `hf auth login`."
    push = steps.add_parser("push", help="publish a dictionary to the Hub", description=about_push)
    push.add_argument("name", metavar="NAME")
    push.add_argument("repo_id", metavar="REPO_ID", help="such as your-name/your-dictionary")
    push.add_argument("--private", action="store_true", default=None, help="make a new repository private")
    push.add_argument("--license", metavar="ID", help="such as cc-by-4.0 (default: the dictionary's, if it is known)")
    push.set_defaults(run=run_push)


def run_add(args: argparse.Namespace) -> int:
    with starting():
        from semgen_hf.dictionaries.installed import add
        from semgen_hf.language.codes import language_code

    name, about = add(args.source, args.name, args.replace, args.language and language_code(args.language))
    senses = f"{about.senses:,} sense{'s' * (about.senses > 1)}"
    option = f" for --language {about.language}" * (about.language != "en")
    print(f"Added {name}, with {senses}. It is now among the default dictionaries{option}.")
    if about.is_translation:
        print(
            "Its definitions are translations, so they take the place of the English ones for every word that it has."
        )
    return 0


def run_list(args: argparse.Namespace) -> int:
    from tabulate import tabulate

    from semgen_hf.dictionaries.installed import described, dictionary_folder

    rows = described()
    if args.json:
        print(json.dumps(rows))
    else:
        table = [[row[key] for key in ("name", "title", "language", "senses", "licence")] for row in rows]
        header = ["Name", "Title", "Language", "Senses", "Licence"]
        print(tabulate(table, header, "plain", intfmt=",", disable_numparse=[0, 1]))
        print(f"Added dictionaries are kept in {dictionary_folder()}")
    return 0


def run_remove(args: argparse.Namespace) -> int:
    from semgen_hf.dictionaries.installed import remove

    remove(args.name)
    print(f"Removed {args.name}.")
    return 0


def run_push(args: argparse.Namespace) -> int:
    from semgen_hf.dictionaries.installed import installed_file
    from semgen_hf.dictionaries.sharing import push_store
    from semgen_hf.dictionaries.store import Store

    print(push_store(Store.open(installed_file(args.name)), args.repo_id, args.license, args.private).repo_url)
    return 0
