"""The mining: records, windows, itemsets, sequences and reports. No Kafka, clock or printing."""
