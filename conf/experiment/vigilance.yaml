# Fuzzy ARTMAP as its vigilance ρ rises
set: model=artmap dataset=mnist
cases:
  - set: model.rho=0.5,0.6,0.7,0.75,0.8,0.85,0.875,0.905,0.925,0.95,0.975,1.0
