"""From a page's picture to its lines, in reading order, each as a straight picture."""
