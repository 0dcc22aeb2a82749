"""Code as statements, expressions and declarations, read from tokens with no compiler.

The context rules ask their questions in these terms, so each rule holds in every language.
"""
