"""The works that the methods rest on, as a paper would list them."""

FIELD_PAPER = (
    "Belyaev, Gorshenin, Korolev and Osipova, Comparison of Statistical Approaches for Reconstructing Random "
    "Coefficients in the Problem of Stochastic Modeling of Air-Sea Heat Flux Increments"
)
SERIES_PAPER = "Hassanibesheli, Boers and Kurths (2020), New J. Phys. 22, 073053"
BURG = "Burg (1975), Maximum Entropy Spectral Analysis, PhD thesis, Stanford University"
EM_ALGORITHM = "Dempster, Laird and Rubin (1977), J. Roy. Statist. Soc. B 39, 1-38"
FEEDBACK = "Frankignoul, Czaja and L'Heveder (1998), J. Climate 11, 2310-2324"
HASSELMANN = "Hasselmann (1976), Tellus 28, 473-485"
KRAMERS_MOYAL = "Friedrich, Peinke, Sahimi and Tabar (2011), Phys. Rep. 506, 87-162"
LINEAR_INVERSE_MODEL = "Penland and Sardeshmukh (1995), J. Climate 8, 1999-2024"
MODEL_REDUCTION = "Kravtsov, Kondrashov and Ghil (2005), J. Climate 18, 4404-4424"
MORI = "Mori (1965), Prog. Theor. Phys. 33, 423-455"
SCORING_RULES = "Gneiting and Raftery (2007), J. Amer. Statist. Assoc. 102, 359-378"
STEIN = "Stein (1981), Ann. Statist. 9, 1135-1151"
TIME_MEANS = "Working (1960), Econometrica 28, 916-918"
ZWANZIG = "Zwanzig (1961), Phys. Rev. 124, 983-992"
