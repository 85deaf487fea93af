"""The manual's examples, run page by page in an empty folder.

A ``python`` block is executed, a block with ``title="PATH"`` is written to that path, and each line of an
``sh`` block is run on tiny subsets. ``make`` and ``pip`` lines are left to CI, which installs with them.
"""

import glob
import re
import shlex
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = "results/reference"
TRAIN_ROWS, TEST_ROWS = 200, 50

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
pytestmark = pytest.mark.usefixtures("in_process")


def commands(block):
    """The arguments of each ``mlbench`` line, as a shell would pass them."""
    for line in block.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        if not (words := list(lexer)):
            continue
        is_plain = not any(word and set(word) <= set(lexer.punctuation_chars) for word in words)
        assert is_plain and words[0] in ("mlbench", "make", "pip"), f"no test can run this line: {line}"
        if words[0] == "mlbench":
            yield [found for word in words[1:] for found in sorted(glob.glob(word)) or [word]]  # noqa: PTH207


def tiny(arguments):
    if not {"run", "plot", "explain"} & set(arguments) or "--model" in arguments:
        return arguments
    index = int(arguments[arguments.index("--index") + 1]) if "--index" in arguments else 0
    sizes = f"dataset.train_size={TRAIN_ROWS}", f"dataset.test_size={max(TEST_ROWS, index + 1)}"
    return [*arguments, *sizes, "hardware.threads=1"]  # on a busy machine, torch's threads wait on each other


def follow(text, cli):
    names = {"__name__": "__main__"}
    for block in MarkdownIt().parse(text):
        if block.type not in ("fence", "code_block"):
            continue
        if title := re.search(r'title="(.+)"', block.info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(block.content, encoding="utf-8")
        elif block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, "the page", "exec"), names)
        elif block.info == "sh":
            if REFERENCE in block.content:
                shutil.copytree(ROOT / REFERENCE, REFERENCE, dirs_exist_ok=True)
            for arguments in commands(block.content):
                status, out, err = cli(*tiny(arguments))
                assert status == 0, f"mlbench {shlex.join(arguments)}\n{out}{err}"
        else:
            assert block.info in ("text", "yaml", "math"), f"no test can run a block marked {block.info!r}"


@each_page
def test_examples_run(page, cli):
    follow(page.read_text(encoding="utf-8"), cli)


@each_page
def test_links_lead_to_files(page):
    spans = [span for block in MarkdownIt().parse(page.read_text("utf-8")) for span in block.children or ()]
    links = {(span.attrGet("href") or span.attrGet("src") or "").partition("#")[0] for span in spans}
    assert not [link for link in links if ":" not in link and not (page.parent / link).exists()]


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("sh", "mlbench run model=nothing"),
        ("sh", "cd somewhere"),
        ("sh", "make run && mlbench report"),
        ("bash", "mlbench list"),
        ("python", "assert False"),
    ],
)
def test_a_wrong_or_unrunnable_example_fails(language, example, cli):
    with pytest.raises(AssertionError):
        follow(f"```{language}\n{example}\n```", cli)
