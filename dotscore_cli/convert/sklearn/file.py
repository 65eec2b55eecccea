"""Loads a saved scikit-learn model, and runs none of the file's code unless the user trusts it."""

import io
import json
import re
import warnings
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
from sklearn.exceptions import InconsistentVersionWarning

from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import IF_TRUSTED, listed

# skops does not vouch for these, which ordinary fitted models hold. They only keep or compute numbers.
PLAIN_MODULES = re.compile(
    r"""sklearn\.(_loss\.(_loss|link|loss) | calibration | compose\._column_transformer | linear_model\._sgd_fast
    | feature_selection\._(univariate_selection|mutual_info) | metrics\._(scorer|classification|ranking|regression)
    | metrics\.cluster\._supervised | model_selection\._(split|search_successive_halving)
    | neural_network\._stochastic_optimizers)""",
    re.VERBOSE,
)
PLAIN_NAMES = (
    "numpy.dtype",
    "numpy.clip",
    "scipy.interpolate._bsplines.BSpline",
    "scipy.interpolate._bsplines._BSpline",  # which holds its numbers, from SciPy 1.18
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
)
NOTHING = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null", "is_json": True}
MAX_UNPACKED, MAX_JSON, MAX_JSON_VALUES = 256 << 20, 64 << 20, 3_000_000
OTHER_FAMILY = re.compile(r'"__class__": "(\w+)",\s*"__module__": "sklearn\.(ensemble|tree|neighbors)\b')


def load_estimator(path: str, trust: bool) -> tuple[Any, tuple[str, ...]]:
    """The model, and a warning if another version of scikit-learn saved it."""
    is_skops = path.lower().endswith(".skops")
    with Path(path).open("rb") as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not is_skops and not trust:
            ways = IF_TRUSTED + ", or save the model with skops.io.dump as a .skops file."
            raise DotscoreError(f"{path}: loading a pickle runs any code that it holds. " + ways)
        try:
            model = _from_skops(path, file.read(), trust) if is_skops else joblib.load(file)
        except DotscoreError:
            raise
        except Exception as error:  # a damaged file, or the code in one, may raise anything
            advice = "Save it again, with this version of scikit-learn and none but its own classes."
            raise DotscoreError(f"{path}: cannot load the model ({type(error).__name__}: {error}). {advice}") from error
    others = [each.message for each in caught if isinstance(each.message, InconsistentVersionWarning)]
    return model, tuple(
        f"scikit-learn {other.original_sklearn_version} saved this model, and the schema was proved against "
        f"{other.current_sklearn_version}. Hold it to the original's own scores with dotscore verify."
        for other in others[:1]
    )


def _from_skops(path: str, content: bytes, trust: bool) -> Any:
    import skops.io

    outline = _outline(path, content)
    if b'"scipy.stats.' in outline:
        content = _without_distributions(content, outline)
    unknown = skops.io.get_untrusted_types(data=content)
    if not trust and (doubtful := [name for name in unknown if not _is_plain(name)]):
        # Trees are among what skops doubts, and trusting them would only lead to another refusal.
        if (other := OTHER_FAMILY.search(outline.decode())) and b'"sklearn.feature_selection.' not in outline:
            raise DotscoreError(f"{path} holds a {other[1]}, which is no linear model or MLP.")
        raise DotscoreError(f"{path} holds {listed(doubtful)}, and loading that could run code. " + IF_TRUSTED + ".")
    return skops.io.loads(content, trusted=unknown)


def _outline(path: str, content: bytes) -> bytes:
    """The JSON in a .skops archive. skops reads each member whole, so their sizes are checked first."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) <= MAX_UNPACKED:
        with archive.open("schema.json") as member:
            outline = member.read(MAX_JSON + 1)
        if len(outline) <= MAX_JSON and sum(map(outline.count, b",[{")) <= MAX_JSON_VALUES:
            return outline
    limit = f"{MAX_UNPACKED >> 20} MiB, of which {MAX_JSON >> 20} MiB or {MAX_JSON_VALUES:,} values may be JSON"
    advice = "Save only the fitted model, or convert it in Python with from_sklearn."
    raise DotscoreError(f"{path} unpacks to more than the limit: {limit}. {advice}")


def _without_distributions(content: bytes, outline: bytes) -> bytes:
    """Loading one of SciPy's distributions runs text that it holds as code, and a fitted search has no use for them."""

    def kept(node: dict[str, Any]) -> dict[str, Any]:
        return {**NOTHING, "__id__": node["__id__"]} if str(node.get("__module__")).startswith("scipy.stats.") else node

    given, made = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(made, "w") as archive:
        archive.writestr("schema.json", json.dumps(json.loads(outline, object_hook=kept)))
        for name in set(given.namelist()) - {"schema.json"}:
            archive.writestr(name, given.read(name))
    return made.getvalue()


def _is_plain(name: str) -> bool:
    module, _, member = name.rpartition(".")
    if not PLAIN_MODULES.fullmatch(module):
        return name in PLAIN_NAMES
    found = getattr(import_module(module), member, None)
    return getattr(found, "__module__", None) == module and (isinstance(found, type) or not member.startswith("_"))
