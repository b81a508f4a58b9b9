from tests.support import pretend_gpu
from tests.support.composing import SANS, printed
from tests.support.harness import twincaps


def on_gpu(*arguments):
    return twincaps(*arguments, prepare=pretend_gpu.install)


def test_every_command_runs():
    printed("a bat at bat").save("page.png")
    on_gpu(
        "learn", SANS, "--characters=abt", "--pages=page.png", "--steps=5", "--out=r"
    ).succeeded()
    for asked in (("r",), (SANS, "--characters=abt", "--quick")):
        assert on_gpu("transcribe", *asked, "page.png", "--plain").out == "a bat at bat\n"
    assert "9 symbols of 3 classes" in on_gpu("discover", "page.png", "--out=kinds").out
