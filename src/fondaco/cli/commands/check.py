from fondaco.cli.options import verb

app = verb()
