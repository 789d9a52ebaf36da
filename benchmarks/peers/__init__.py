"""Other detectors and implementations, which graphken is measured against."""
