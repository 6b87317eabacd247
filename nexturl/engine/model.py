"""A trained model, loaded for use."""

from dataclasses import dataclass
from pathlib import Path

from nexturl.engine import archive, manifest
from nexturl.engine.categories import Categories
from nexturl.engine.description import Description
from nexturl.engine.generation import Generation, UnreadableGeneration
from nexturl.engine.manifest import MODEL_VERSION, DamagedModel, Manifest
from nexturl.engine.recipe import Recipe
from nexturl.engine.runner import Runner
from nexturl.engine.store import find_model
from nexturl.errors import NexturlError
from nexturl.settings.engine import Device


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Recipe):
    runner: Runner
    generation: Generation
    """Learnt from the training log."""
    category_names: list[str]
    trained_at: float

    @classmethod
    def load(cls, path: Path | str, device: Device = "auto") -> "Model":
        """Open a model directory, or the current model of a store."""
        directory = find_model(Path(path))
        facts = Manifest.read(directory)
        graph, categories, generation = (facts.read_file(directory, name) for name in manifest.FILES)
        try:
            model = cls(
                id=facts.id,
                categories=archive.unpack(categories, MODEL_VERSION, Categories.of({}))[1],
                rsc_variant=facts.rsc_variant,
                sra_mode=facts.sra_mode,
                sra_threshold=facts.sra_threshold,
                generation=Generation.from_bytes(generation),
                runner=Runner(graph, device),
                category_names=facts.category_names,
                left_out=tuple(facts.left_out),
                trained_at=facts.trained_at,
            )
            model.runner.answer(Description.blank(1))
        except Exception as error:  # ONNX Runtime's errors share no other base class
            if isinstance(error, NexturlError) and not isinstance(error, UnreadableGeneration):
                raise
            raise DamagedModel(directory, str(error).strip().rstrip(".")) from None
        if model.generation.model != model.id:
            raise DamagedModel(directory, "its generation belongs to another model")
        return model
