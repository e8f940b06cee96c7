"""Matches outcomes to kept answers, and deletes answers on request or with age."""

import time
from itertools import islice

from bunrui.errors import MAX_FINDINGS, InputError, quote
from bunrui.registry.lookups import find_model
from bunrui.registry.models import Registry
from bunrui.schemas.outcomes import DeletedAnswers, IdsRequest, OutcomesReceipt, OutcomesRequest
from bunrui.services.releases.outcome_input import read_ids, read_outcomes
from bunrui.services.serving.agreement import Agreements
from bunrui.services.serving.keeping import Keeper

EXPIRY_SECONDS = 2.0
_RETRY_SECONDS = 0.15


class Outcomes:
    def __init__(
        self, registry: Registry, keeper: Keeper, agreements: Agreements, days_kept: float
    ) -> None:
        self.registry, self.keeper, self.agreements = registry, keeper, agreements
        self.store, self.days_kept = keeper.store, days_kept

    def catch_up(self) -> None:
        """Stores all that this worker has answered so far."""
        self.agreements.flush()
        self.keeper.flush()

    def _model_id(self, name: str) -> int:
        with self.registry.database.read() as connection:
            return find_model(connection, name)[1].model_id

    def report(self, name: str, request: OutcomesRequest, upload: bytes | None) -> OutcomesReceipt:
        written_by, model_id = self.keeper.others_have_written_by(), self._model_id(name)
        classes = {v: j.classes for v, j in self.store.judges(model_id).items() if j.classes}
        if not classes:
            detail = f"Model {quote(name)} is a projection, which has no labels to score."
            raise InputError(detail, code="not_a_classifier")
        target = None if upload is None else self.registry.get_version(name, max(classes)).target
        told = read_outcomes(request, upload, list(classes.values()), target)
        self.keeper.flush()
        left, corrected = told.outcomes, 0
        while left:  # another worker may be about to write their answers
            is_last = time.monotonic() >= written_by
            matched, changed = self.store.record(model_id, left)
            left = {row_id: label for row_id, label in left.items() if row_id not in matched}
            corrected += changed
            if is_last:
                break
            time.sleep(_RETRY_SECONDS if left else 0)
        unmatched = (told.written[row_id] for row_id in islice(left, MAX_FINDINGS))
        return OutcomesReceipt(
            model=name,
            matched=len(told.outcomes) - len(left),
            corrected=corrected,
            unmatched=len(left),
            unmatched_ids=[int(one) if isinstance(one, float) else one for one in unmatched],
            warnings=told.warnings,
        )

    def delete(self, name: str, request: IdsRequest, upload: bytes | None) -> DeletedAnswers:
        written_by, model_id = self.keeper.others_have_written_by(), self._model_id(name)
        ids = set(read_ids(request, upload))
        self.catch_up()
        # An answer that another worker still holds would come back after its deletion.
        time.sleep(max(written_by - time.monotonic(), 0) if ids else 0)
        deleted = self.store.forget(name, model_id, list(ids))
        return DeletedAnswers(model=name, deleted=len(deleted), unmatched=len(ids) - len(deleted))

    def expire(self) -> None:
        self.store.expire(self.days_kept, EXPIRY_SECONDS)
