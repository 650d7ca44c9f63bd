"""The statistical constants of robust_pls, each with its reason.

docs/robust-pls-findings.md shows what each step earns.
"""

# --- The table
# A value this many times further from its median than three quarters of its column is a typing
# error or a code, and would take the digits of every sum.
WILD = 100.0
# More regressors than this add noise and time to the ridge. Up to a quarter of the rows are
# allowed, unless the further ones hold only the second share of the variance.
MOST_REGRESSORS, NEGLIGIBLE = 60, 1e-3
# A designed factor has a few levels, about equally often, whose gaps differ by at most this
# factor. A code for "missing" lies further off.
MOST_LEVELS, UNEVEN_LEVELS = 6, 10.0
# A response with this share of its rows at its lowest or highest value has a floor or ceiling.
# As many identical rows are a pile, too.
PILED = 0.1
# Searches see at most this many rows, or ten for each regressor, which show a group well enough.
SEARCHED_ROWS = 1000
# Fewer rows cannot show a subspace or a group.
FEWEST_ROWS = 10
# With this many rows for each of its terms, a fit's own errors are a fair guide.
ROWS_PER_TERM = 5

# --- Step 1: rows off the predictors' subspace
# A subspace is clear if its shortest axis is this much longer than the next, and at least
# `NOISE_AXES` follow whose variances scatter at most `FLAT` times as much as white noise's.
GAP, NOISE_AXES, FLAT = 2.5, 3, 1.5
# Off a clear subspace means this many deviations out, of the distances' 2/3 powers. Its core is
# grown to `NEAR` deviations, since the tightest half of any data is too tight.
OFF, NEAR = 3.5, 2.5
# Without a clear subspace, it means this many times the typical distance from the given number of
# axes, or the second figure from a plane, which only stands in for them.
FAR_OFF, FAR_OFF_PLANE = 4.0, 6.0
# That holds only if at most this share lie that many times as far off. More are a population.
RARE, WELL_OFF = 0.25, 3.0

# --- Step 2: weights
# The outliers' Cauchy law has this many times the scale of the other rows' errors.
CAUCHY_SCALE = 3.0
# Their share starts at the second figure and stays within the others. The least keeps a lone
# outlier detectable, and the most keeps a sharp peak from passing for all the good rows.
LEAST_SHARE, FIRST_SHARE, MOST_SHARE = 0.01, 0.1, 0.25
# Outliers past this many deviations say nothing of how many are near.
DISTANT = 10.0
# The other errors are Student's t with this many degrees of freedom for each row. That is more
# than one, because a row's own error is in the scale already.
FREEDOM_PER_ROW = 4.0
# Unequal variances and skewness count only from this squared t value, and from this step on.
# Earlier, or on less evidence, they would excuse the outliers.
SHAPE_EVIDENCE, SHAPE_FROM_STEP = 4.0, 3
# The line for the errors' size holds within this many deviations of the fitted values, and does
# not fall below this share of the average.
REACH, LEAST_DEVIATION = 5.0, 0.5
# Weights are settled when none moves by more than this, or after so many steps. A start that
# is nearly right, or only on trial, gets fewer.
SETTLED, MOST_STEPS, FEW_STEPS = 0.02, 10, 5

# --- Step 3: groups
# Groups are sought on at most this many principal axes, with at least 8 rows for each. A group
# large enough to matter makes its own axis, and each axis of mere noise costs power.
MOST_AXES, ROWS_PER_AXIS = 4, 8
# Trimmed fits keep these shares of the rows: for scattered errors, and for a bare majority.
TRIMMED, MAJORITY = 0.7, 0.55
# Rows leave if they multiply the others' squared error by this much at least, a group with this
# t value. The bar rises exponentially with the group's share, unless it lies far off, since
# curvature alone makes a narrower range fit better. It rises too with coefficients per spare row,
# since a choice among few rows improves any fit.
LEAST_HARM, HARM_T = 1.5, 2.0
HARM_PER_SHARE, HARM_PER_COEFFICIENT = 2.7, 3.5
# A trimmed start must also divide the absolute error of all rows by this much.
OVERALL_GAIN = 1.1
# If the other rows' variances are unequal with this squared t value, a harmful group is more
# likely the wide end of their fan, and stays. The further off it lies, the more that takes.
FAN = 8.0
# Any group leaves if four fifths of it lie this many deviations off the others' plane. Below
# the second figure it may be the tail of their own errors.
APART, DETACHED = 6.0, 3.5

# --- Step 4: curvature
# The relation is curved if quadratic terms divide the kept rows' squared error by this much.
CURVED = 1.5

# --- Step 5: the fit
# Scaling must divide the squared error by this much, or the user's own units stand.
SCALING_GAIN = 1.5
# Trailing axes are dropped as noise from this gap on, unless they help with this t value.
NOISE_GAP, NOISE_T = 1.1, 2.0
# A row with less weight is flagged.
FLAGGED_BELOW = 0.5
