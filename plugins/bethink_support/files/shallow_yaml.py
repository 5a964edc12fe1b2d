"""Makes a YAML parser refuse brackets that nest too deeply."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scanner import RoundTripScanner, Scanner

from bethink.validation import MAX_DEPTH


class _Limit(Scanner):
    """For each token, the scanner looks at every open bracket. `YAML.max_depth` comes too late."""

    def fetch_flow_collection_start(self, *arguments: Any, **options: Any) -> None:
        if self.flow_level >= MAX_DEPTH:
            raise RecursionError

        super().fetch_flow_collection_start(*arguments, **options)


class _RoundTripLimit(_Limit, RoundTripScanner):
    pass


def shallow_yaml(*, round_trip: bool) -> YAML:
    yaml = YAML(typ="rt" if round_trip else "safe", pure=True)
    yaml.Scanner = _RoundTripLimit if round_trip else _Limit
    return yaml
