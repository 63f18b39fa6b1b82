kind: classifier
