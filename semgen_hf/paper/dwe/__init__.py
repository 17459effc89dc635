"""DWE's tables and figures."""
