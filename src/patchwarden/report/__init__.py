"""Verdicts as text, JSON, HTML, SARIF and JUnit."""
