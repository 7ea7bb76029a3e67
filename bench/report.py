"""A measurement beside its targets."""

from dataclasses import dataclass


@dataclass
class Figure:
    measure: str
    value: float
    unit: str
    detail: str
    must: float | None = None
    aim: float | None = None
    lower_is_better: bool = False

    def meets(self, target):
        return self.value <= target if self.lower_is_better else self.value >= target

    def row(self):
        targets = [
            "" if target is None else f"{target:g}{self.unit} {'met' if self.meets(target) else 'MISSED'}"
            for target in (self.must, self.aim)
        ]
        value = f"{self.value:.2f}" if self.value < 100 else f"{self.value:.0f}"
        return f"| {self.measure} | {value}{self.unit} | {self.detail} | {' | '.join(targets)} |"


HEADER = "| measure | result | detail | must | aim |\n|---|---|---|---|---|"


def rate(events, seconds):
    return f"{events / seconds:,.0f}/s"
