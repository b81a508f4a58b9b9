"""What a person does in the browser."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.composing import SANS, printed

DROP = """([target, files]) => {
  const dataTransfer = new DataTransfer();
  for (const [name, own] of files) dataTransfer.items.add(new File([new Uint8Array(own)], name));
  const event = target
    ? new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true })
    : new ClipboardEvent("paste", { clipboardData: dataTransfer, bubbles: true });
  document.querySelector(target ?? "body").dispatchEvent(event);
}"""


def choose(page, button, *files):
    with page.expect_file_chooser() as chooser:
        page.click(button)
    chooser.value.set_files(files)


def drop(page, target, files):
    """With no target, it pastes. A number stands for a file of so many bytes."""
    contents = [(name, own if isinstance(own, int) else list(own)) for name, own in files.items()]
    page.evaluate(DROP, [target, contents])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def drag(page, target, *points):
    corner = page.locator(target).bounding_box()
    for place, (x, y) in enumerate(points):
        page.mouse.move(corner["x"] + x, corner["y"] + y, steps=3)
        if not place:
            page.mouse.down()
    page.mouse.up()


def exported(page, kind):
    expect(page.locator("#saving")).not_to_have_text("Saving…")
    page.click("#export")
    with page.expect_download() as download:
        page.click(f"#export-dialog [value={kind}]")
    download.value.save_as(path := Path(download.value.suggested_filename))
    return path


def with_font(page, characters):
    choose(page, "#add-font", SANS)
    page.fill("[name=characters]", characters)
    page.keyboard.press("Enter")
    expect(page.locator("#classes b").last).to_have_text(characters[-1])


def with_page(page, text):
    printed(text, shift=3).save("leaf.png")
    page.click("nav >> text=Pages")
    choose(page, "#add-pages", "leaf.png")
    expect(page.locator("#text span")).to_have_count(len("".join(text.split())))
