from bunrui.cli import app

app(prog_name="bunrui")
