kind: paper
lambda_coord: 5
lambda_noobj: 0.5
