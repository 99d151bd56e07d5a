"""Jupyter's own conformance tests, run by clients.jupyter.test.ts."""

import unittest

import jupyter_kernel_test


class Warpbook(jupyter_kernel_test.KernelTests):
    kernel_name = "warpbook"
    language_name = "typescript"
    file_extension = ".ts"
    code_hello_world = "console.log('hello, world')"
    code_stderr = "console.error('oops')"
    completion_samples = [{"text": "parseFl", "matches": {"parseFloat"}}]
    complete_code_samples = ["1", "function f() {}"]
    incomplete_code_samples = ["function f() {", "`a"]
    invalid_code_samples = ["1 +* 2"]
    code_generate_error = "throw new Error('oops')"
    code_execute_result = [{"code": "6 * 7", "result": "42"}, {"code": "'a' + 'b'", "result": "'ab'"}]
    code_display_data = [{"code": "jupyter.show({ 'text/html': '<b>x</b>' })", "mime": "text/html"}]
    code_history_pattern = "6 ? 7*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "parseFloat"
    code_clear_output = "jupyter.clearOutput()"


if __name__ == "__main__":
    unittest.main()
