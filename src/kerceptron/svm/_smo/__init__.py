"""Sequential minimal optimisation (SMO), the solver of every support vector machine here.

Each machine's dual problem has one form. With signed weights `w` and a kernel matrix `K`:

    maximise  p·w - w·Kw / 2    subject to  lower <= w <= upper,  with sum(w) held constant.

The gradient is `p - Kw`. The Karush-Kuhn-Tucker (KKT) conditions hold once no weight that can rise has a larger
gradient than one that can fall, and the largest such difference is the *KKT violation*. The nu forms hold two sums
constant, one for each *group* of weights, so there the conditions apply within each group.

| Machine        | p                              | Bounds             | Sums                   | Module       |
| -------------- | ------------------------------ | ------------------ | ---------------------- | ------------ |
| Classification | y = ±1                         | 0 <= y w <= C      | 0                      | `all_pairs`  |
| ... with nu    | 0                              | 0 <= y w <= 1      | ±nu n / 2 by class     | `all_pairs`  |
| Regression     | y ∓ epsilon, two weights a row | [0, C] and [-C, 0] | 0                      | `single`     |
| ... with nu    | y, two weights a row           | [0, C] and [-C, 0] | ±C nu n / 2 by sign    | `single`     |
| One class      | 0                              | 0 <= w <= 1        | nu n                   | `single`     |
"""
