"""Exports and imports versions."""

from bunrui.errors import InputError, needs_extra
from bunrui.model.model import Model
from bunrui.model.rehearsal import rehearse
from bunrui.model.stored import load_model, state_of
from bunrui.registry.arrivals import Intent, admit
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import add_version, version_by_id
from bunrui.registry.storage import Storage
from bunrui.schemas.interchange import ExportFormat, ImportedVersion, ImportRequest, OnnxDtype
from bunrui.schemas.models import TrainingReport


def export_version(
    model: Model,
    report: TrainingReport,
    kind: ExportFormat,
    training_rows: bool = False,
    dtype: OnnxDtype | None = None,
) -> bytes:
    if dtype and kind != "onnx":
        raise InputError(f"dtype needs the format onnx, not {kind}.", code="unsupported")
    if kind == "bundle":
        from bunrui.interchange.bundle import write_bundle

        return write_bundle(model, report, training_rows)
    if training_rows:
        raise InputError(f"training_rows needs the format bundle, not {kind}.", code="unsupported")
    if kind == "libsvm":
        from bunrui.interchange.libsvm_export import write_libsvm

        return write_libsvm(model)
    with needs_extra("onnx", "ONNX export"):
        from bunrui.interchange.onnx_export import write_onnx

    return write_onnx(model, dtype or "float64")


def import_version(
    storage: Storage, request: ImportRequest, upload: bytes, keyless: bool
) -> ImportedVersion:
    from bunrui.interchange.uploads import read_model

    model, report, source = read_model(upload, request.features)
    rehearse(load_model(state := state_of(model)), novelty=True)
    artifact = ArtifactStore(storage.files.artifacts).save(state)
    with storage.files.artifacts.awaiting_row(artifact.key), storage.change() as connection:
        stored = report.model_dump_json()
        version_id, number = add_version(
            connection, request.name, stored, artifact, imported=source
        )
        promotion = admit(connection, request.name, number, Intent(request.promote, keyless))
        return ImportedVersion(**dict(version_by_id(connection, version_id)), promotion=promotion)
