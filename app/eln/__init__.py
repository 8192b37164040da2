"""A whole study as an `.eln` archive, which eLabFTW and SampleDB import."""
