import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["docs/clients/python.md", "docs/recipes.md"])
def test_the_examples_print_what_their_comments_say(page, start_server, certificates, tls_flags):
    server = start_server("--mappings", ROOT / "clients/app")
    secure = start_server(*tls_flags, "--tls-client-ca", certificates / "ca.pem")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    code = code.replace("127.0.0.1:50051", server.address).replace(
        "localhost:50443", secure.address
    )
    expected = re.findall(r"print\(.*\)\s+# (.*)", code)
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=certificates, text=True)
    assert expected and printed.splitlines() == expected
