"""Teaches papermill to write a parameters cell in TypeScript.

papermill has no entry point for translators. It does load every engine at start, so this module offers
papermill's own engine under another name and registers the translator when it is imported.
"""

import json

from papermill.engines import NBClientEngine
from papermill.translators import Translator, papermill_translators

__all__ = ["NBClientEngine"]


class TypeScriptTranslator(Translator):
    @classmethod
    def translate(cls, val):
        # NaN and Infinity, which Python adds to JSON, are TypeScript too. YAML's dates become strings.
        return json.dumps(val, default=str)

    @classmethod
    def comment(cls, cmt_str):
        return f"// {cmt_str}"

    @classmethod
    def assign(cls, name, str_val):
        # A const would have a literal type, and comparing it with any other value would be a type error.
        return f"let {name} = {str_val}"


papermill_translators.register("typescript", TypeScriptTranslator)
