from features.splitters import FOLDS as FOLDS
from features.splitters import Forward as Forward
from features.splitters import Splitter as Splitter
from features.splitters import join_blocks as join_blocks
from features.splitters import stratified_sample as stratified_sample
