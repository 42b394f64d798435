separator-list = 、
separator-sentences = {""}
