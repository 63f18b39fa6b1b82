"""Figures quoted from Redmon et al. (2016). All are on VOC2007 test, for models trained on 07+12."""

from yolov1.evaluation.scores import Scores

# Table 1: mAP, and frames a second on a Titan X.
ACCURACY_AND_SPEED = {
    "Fast YOLO": (52.7, 155),
    "YOLO": (63.4, 45),
    "YOLO VGG-16": (66.4, 21),
    "Fast R-CNN": (70.0, 0.5),
    "Faster R-CNN VGG-16": (73.2, 7),
}

# Figure 4, in percent: correct, localization, similar, other, background.
ERRORS = {"YOLO": (65.5, 19.0, 6.75, 4.0, 4.75), "Fast R-CNN": (71.6, 8.6, 4.3, 1.9, 13.6)}


def is_comparable(scores: Scores) -> bool:
    """Whether the scores are on the images and the classes that the paper's are."""
    return (scores.split.dataset, scores.split.name, len(scores.ap)) == ("VOC2007", "test", 20)
