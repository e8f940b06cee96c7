"""Models to and from other formats. Each format's module is imported when it is first used."""

from bunrui.errors import needs_extra
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import add_version, version_by_id
from bunrui.registry.storage import Storage
from bunrui.schemas.interchange import ExportFormat, ImportRequest
from bunrui.schemas.models import TrainingReport, VersionInfo
from bunrui.services.pipeline import Pipeline


def export_version(pipeline: Pipeline, report: TrainingReport, kind: ExportFormat) -> bytes:
    if kind == "bundle":
        from bunrui.services.interchange.bundle import write_bundle

        return write_bundle(pipeline, report)
    if kind == "libsvm":
        from bunrui.services.interchange.libsvm_export import write_libsvm

        return write_libsvm(pipeline)
    with needs_extra("onnx", "ONNX export"):
        from bunrui.services.interchange.onnx_export import write_onnx

    return write_onnx(pipeline)


def import_version(storage: Storage, request: ImportRequest, upload: bytes) -> VersionInfo:
    from bunrui.services.interchange.uploads import read_model

    pipeline, report, source = read_model(upload, request.features)
    artifact = ArtifactStore(storage.files.artifacts).save(pipeline.state())
    with storage.change() as connection:
        stored = report.model_dump_json()
        version_id, _ = add_version(connection, request.name, stored, artifact, imported=source)
        return version_by_id(connection, version_id)
