"""Records which cohort files a results directory belongs to, and refuses a different cohort with the same name."""

import hashlib
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from omicast.cohort.schema import Cohort
from omicast.cohort.yaml_text import read_yaml
from omicast.errors import InputError
from omicast.workflow.fingerprints import compute_content_digest
from omicast.workflow.state_files import STATE_DIRECTORY, read_state, write_state


@dataclass(frozen=True)
class Owner:
    """A cohort file, as it was when it last wrote to a results directory."""

    absolute_path: str
    relative_path: str
    """From the results directory, so it is unchanged when the whole project is moved."""
    has_explicit_name: bool
    sheet_identifiers: list[str]
    """The sample sheet's path and content digest. Empty without a sheet."""
    layer_identifiers: list[str]
    """The same for the first file of each layer."""

    def is_same_file(self, other: Owner) -> bool:
        return self.absolute_path == other.absolute_path or self.relative_path == other.relative_path

    def file_exists(self, results_directory: Path) -> bool:
        candidates = (self.absolute_path, os.path.normpath(results_directory.resolve() / self.relative_path))
        return any(map(os.path.exists, candidates))

    def shares_sheet(self, other: Owner) -> bool:
        return not set(self.sheet_identifiers).isdisjoint(other.sheet_identifiers)

    def shares_layer(self, other: Owner) -> bool:
        return not set(self.layer_identifiers).isdisjoint(other.layer_identifiers)


class Ownership:
    def __init__(self, cohort_path: Path, cohort: Cohort, results_directory: Path) -> None:
        self.cohort_path = cohort_path
        self.results_directory = results_directory
        self.cohort_directory = results_directory / cohort.name
        self.record_path = self.cohort_directory / STATE_DIRECTORY / "owners.json"
        # A symbolic link keeps its own directory, which its relative paths start from.
        absolute_path = cohort_path.absolute().parent.resolve() / cohort_path.name
        self.owner = Owner(
            absolute_path=str(absolute_path),
            relative_path=os.path.relpath(absolute_path, results_directory.resolve()),
            has_explicit_name=read_yaml(cohort_path).content.get("name") is not None,
            sheet_identifiers=_list_identifiers([cohort.samples] if cohort.samples else []),
            layer_identifiers=_list_identifiers([path for spec in cohort.layers.values() for path in spec.files[:1]]),
        )

    def check_owner(self) -> None:
        """Accepts a directory without a record, such as one that omicast 0.2.0 wrote."""
        owners = self._read_owners()
        if owners and not self._is_same_cohort(owners):
            raise InputError(
                f"{self.cohort_path}: {self.cohort_directory} holds the results of another cohort file, "
                f"{owners[-1].absolute_path}. Give this cohort a name of its own by adding a line such as "
                f"'name: {self._suggest_name()}' to {self.cohort_path.name}. To replace those results, delete "
                f"{self.cohort_directory}. If both files describe one cohort, delete {self.record_path}."
            )

    def record_owner(self) -> None:
        self.check_owner()
        previous_owners = self._read_owners()
        owners = [
            owner
            for owner in previous_owners
            if not owner.is_same_file(self.owner) and owner.file_exists(self.results_directory)
        ]
        owners.append(self.owner)
        if owners != previous_owners:
            write_state(self.record_path, [asdict(owner) for owner in owners])

    def _is_same_cohort(self, owners: list[Owner]) -> bool:
        current = self.owner
        if any(map(current.is_same_file, owners)):
            return True
        if not any(owner.file_exists(self.results_directory) for owner in owners):
            # The cohort file was moved or renamed, and may have been edited as well.
            return any(current.shares_sheet(owner) or current.shares_layer(owner) for owner in owners)
        # Two files with default names collide by accident, even where they select from the same data.
        is_intended = current.has_explicit_name or all(owner.has_explicit_name for owner in owners)
        return is_intended and any(map(current.shares_layer, owners))

    def _read_owners(self) -> list[Owner]:
        """A directory whose results were all deleted has no owner, even if its hidden files remain."""
        if not any(self.cohort_directory.glob("[!.]*")):
            return []
        return [Owner(**fields) for fields in read_state(self.record_path) or []]

    def _suggest_name(self) -> str:
        parent_name = Path(self.owner.absolute_path).parent.name
        name = self.cohort_directory.name
        if parent_name.isidentifier() and parent_name.lower() != name.lower():
            return parent_name
        return f"{name}_2"


def _list_identifiers(paths: list[Path]) -> list[str]:
    return [identifier for path in paths for identifier in (str(path), _compute_digest(path))]


def _compute_digest(path: Path) -> str:
    """Of a file's content, or of a directory's entry names."""
    if path.is_file():
        return compute_content_digest(path)
    entry_names = sorted(entry.name for entry in path.glob("*"))
    return hashlib.sha256(os.fsencode("/".join(entry_names))).hexdigest()
