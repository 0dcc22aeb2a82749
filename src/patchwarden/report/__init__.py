"""Verdicts and audits for the terminal, and as HTML, SARIF and JUnit XML."""

from patchwarden.report.junit import write_junit
from patchwarden.report.page import write_html, write_verdict_html, write_verdicts_html
from patchwarden.report.sarif import write_sarif
from patchwarden.report.terminal import print_audit, print_verdict
from patchwarden.report.vex import write_vex

__all__ = [
    "print_audit",
    "print_verdict",
    "write_html",
    "write_junit",
    "write_sarif",
    "write_verdict_html",
    "write_verdicts_html",
    "write_vex",
]
