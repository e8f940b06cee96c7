"""What a user does on many pages."""

PHONE = {"width": 360, "height": 740}


def upload(content, name="table.csv"):
    """A file to choose, from a data frame, text or bytes."""
    content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
    buffer = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": "application/octet-stream", "buffer": buffer}


def press(page, text, confirm=None):
    page.get_by_role("button", name=text, exact=True).first.click()
    if confirm:
        page.get_by_role("dialog").get_by_role("button", name=confirm, exact=True).click()
