partitions: 1
