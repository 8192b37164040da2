"""Photos and thermal images: the fruit's region, and the features of pre-trained backbones."""
