from fondaco.cli.options import noun

app = noun()
