"""A folder of finished fits: study.json, and a NumPy file for each fit. Nothing is pickled."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._files import writing

FORMAT = 1
_MANIFEST = "study.json"
_WAY_OUT = "Pass another folder, or delete this one to start afresh."


class Checkpoint:
    def __init__(self, folder: Any) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise TypeError(f"checkpoint is {folder!r}. Pass the path of a folder, or None.")
        self._folder = Path(folder).expanduser().absolute()
        self._manifest = self._read_manifest()
        self._tag = ""

    @property
    def seed(self) -> int | None:
        """That of the study in the folder, if there is one."""
        return self._manifest["seed"] if self._manifest else None

    def claim(self, seed: int, fingerprints: dict[str, str]) -> None:
        """Marks the folder as this study's, or checks that it is."""
        manifest = {"format": FORMAT, "seed": seed, "fingerprints": fingerprints}
        text = json.dumps(manifest, indent=2).encode()
        # Two studies that start together may both find the folder empty. This keeps them apart.
        self._tag = hashlib.sha256(text).hexdigest()[:8]
        if not self._manifest:
            self._folder.mkdir(parents=True, exist_ok=True)
            with writing(self._folder / _MANIFEST) as file:
                file.write(text)
            return
        stored = self._manifest["fingerprints"]
        differences = [name for name, value in fingerprints.items() if stored.get(name) != value]
        if seed != self.seed:
            differences = [f"random_state, which was {self.seed}"]
        if differences:
            raise self._refusal(
                f"holds another study: it differs in {' and '.join(differences)}. To resume it, "
                "repeat the call that began it"
            )

    def save(self, number: int, positions: range, predictions: NDArray[Any]) -> None:
        with writing(self._path(number, positions)) as file:
            np.save(file, predictions, allow_pickle=False)

    def load(
        self, number: int, positions: range, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> NDArray[Any] | None:
        """None if the fit is missing or cut short, and so must be run."""
        try:
            with self._path(number, positions).open("rb") as file:
                predictions = np.lib.format.read_array(file, allow_pickle=False)
        except (FileNotFoundError, ValueError):
            return None
        return predictions if (predictions.shape, predictions.dtype) == (shape, dtype) else None

    def _path(self, number: int, positions: range) -> Path:
        return (
            self._folder / f"round-{number + 1:04}-value-{positions.start + 1:03}-{self._tag}.npy"
        )

    def _read_manifest(self) -> dict[str, Any] | None:
        if self._folder.is_file():
            raise ValueError(f"checkpoint is {self._folder}, which is a file. Pass a folder.")
        try:
            manifest: dict[str, Any] = json.loads((self._folder / _MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                problem = f"has format {manifest['format']!r}, and this bvd reads format {FORMAT}"
            elif type(manifest["seed"]) is int and type(manifest["fingerprints"]) is dict:
                return manifest
            else:
                raise TypeError
        except FileNotFoundError:
            if not any(self._folder.glob("round-*.npy")):
                return None
            problem = f"has fits but no {_MANIFEST}, so they may be another study's"
        except (ValueError, KeyError, TypeError):
            problem = f"has a {_MANIFEST} that bvd did not write"
        raise self._refusal(problem)

    def _refusal(self, problem: str) -> ValueError:
        return ValueError(f"The checkpoint folder {self._folder} {problem}. {_WAY_OUT}")
