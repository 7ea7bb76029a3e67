from typing import Annotated

from typer import Exit, Option

from fondaco.cli.exits import ExitCode, Failure
from fondaco.cli.options import AsJson, Data, verb
from fondaco.cli.output import print_json
from fondaco.cli.text import visible

app = verb()


@app.command()
def doctor(
    data: Data = None,
    deep: Annotated[bool, Option("--deep", help="Also read every data file, and look for those of history.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check settings, services and what is stored. It changes nothing, and exits with 1 if it finds an error."""
    from fondaco.cli.hosting import settings_with
    from fondaco.doctor.examination import examine
    from fondaco.doctor.findings import Finding

    try:
        findings = examine(settings_with(data=data), deep)
    except Failure as failure:
        findings = [Finding("error", "settings", str(failure), "Correct it, and run this again.")]
    is_healthy = all(each.level != "error" for each in findings)
    if as_json:
        print_json({"healthy": is_healthy, "findings": findings})
    for each in () if as_json else findings:
        print(visible(f"{each.level:8}{each.check:12}{each.text} {each.advice}".rstrip()))
    raise Exit(0 if is_healthy else ExitCode.FAILED)
