"""`python train.py model=fast_yolo` is the same as `yolov1 train model=fast_yolo`."""

import sys

from yolov1.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
