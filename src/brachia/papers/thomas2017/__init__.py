"""Thomas, Vinupritha and Kathirvelu (2017): a network from joint angles to biceps excitations."""
