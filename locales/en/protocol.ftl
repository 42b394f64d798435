separator-list = {", "}
separator-sentences = {" "}
