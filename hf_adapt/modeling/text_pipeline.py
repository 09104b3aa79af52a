"""The pipeline that labels whole texts and answers with records. The stock `text-classification` also works."""

import numpy as np

from .encoded import Encoded, Record
from .record_pipeline import RecordPipeline


class TextPipeline(RecordPipeline):
    def postprocess(
        self, outputs: tuple[list[Record], Encoded, np.ndarray], probabilities: bool = False
    ) -> list[Record]:
        records, _, scores = outputs
        labels = self.model.config.labels
        predictions: list[Record] = []
        for record, label, score in zip(records, scores.argmax(1).tolist(), scores.max(1).tolist(), strict=True):
            prediction = {**record, "label": labels[label], "score": score}
            if record.get("label") is not None:
                prediction["gold"] = record["label"]
            if probabilities:
                prediction["probabilities"] = dict(zip(labels, scores[len(predictions)].tolist(), strict=True))
            predictions.append(prediction)
        return predictions
