# The public names. lazy_loader reads this file at run time, so a line here is all that a new name needs.
from .layers.acceleration import accelerate as accelerate
from .layers.gat_conv import GATConv as GATConv
from .layers.gatv2_conv import GATv2Conv as GATv2Conv
from .layers.oodgat_conv import OODGATConv as OODGATConv
from .layers.supergat_conv import SuperGATConv as SuperGATConv
