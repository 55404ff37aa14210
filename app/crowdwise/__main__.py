from crowdwise.cli.main import app

app(prog_name="crowdwise")
