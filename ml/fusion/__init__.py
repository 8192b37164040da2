"""The tomato and pineapple papers' models: a branch for each stream gives features, and a head joins them."""
