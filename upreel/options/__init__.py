"""The options of a job: their one definition, and how they are read."""

from upreel.options.job import OPTION_SPECS as OPTION_SPECS
from upreel.options.job import OWN_OPTIONS as OWN_OPTIONS
from upreel.options.job import PLAIN_MODELS as PLAIN_MODELS
from upreel.options.job import STILL_CONTAINERS as STILL_CONTAINERS
from upreel.options.job import UNDIVIDED as UNDIVIDED
from upreel.options.job import Container as Container
from upreel.options.job import Deinterlace as Deinterlace
from upreel.options.job import Options as Options
from upreel.options.job import parse_options as parse_options
from upreel.options.stretches import SHOT_OPTIONS as SHOT_OPTIONS
from upreel.options.stretches import PartOptions as PartOptions
from upreel.options.stretches import ShotOptions as ShotOptions
from upreel.options.typed import BUILT_IN_INTERPOLATOR as BUILT_IN_INTERPOLATOR
from upreel.options.typed import FASTEST_RATE as FASTEST_RATE
from upreel.options.typed import field_name as field_name
from upreel.options.typed import without_conflicts as without_conflicts
from upreel.options.values import LONGEST_SIDE as LONGEST_SIDE
from upreel.options.values import Also as Also
from upreel.options.values import Fit as Fit
from upreel.options.values import Lora as Lora
