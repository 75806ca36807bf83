from features.folds import Folds as Folds
from features.folds import stratified_group_folds as stratified_group_folds
from features.arrays import Splits as Splits
