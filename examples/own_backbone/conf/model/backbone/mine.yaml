_target_: mine.StridedBackbone
widths: [16, 32, 64, 96]
