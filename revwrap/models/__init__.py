"""What a model is: the GTR family, the doublet model, rate variation and priors."""
