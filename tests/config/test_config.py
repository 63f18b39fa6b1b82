import re

import pytest
import torch
from helpers import REPOSITORY, TRAIN, refusal
from timm.layers import BatchNormAct2d

from yolov1 import load_config, train
from yolov1.config.building import build, build_module
from yolov1.config.trainer import build_trainer
from yolov1.core.errors import UserError
from yolov1.models.network import Network
from yolov1.training.optimization import make_optimizer

CHOICES = [
    f"{'experiment=ablation ' * (group == 'ablation')}{group}={file.stem} data.root=anywhere"
    for group in (
        "model",
        "data",
        "trainer",
        "logger",
        "experiment",
        "optim",
        "augment",
        "ablation",
        "callbacks",
        "optim/scheduler",
    )
    for file in sorted((REPOSITORY / "conf" / group).glob("*.yaml"))
    if file.stem != "from_weights"
]


@pytest.mark.parametrize("choice", CHOICES)
def test_every_choice_gives_a_network(choice):
    settings = load_config(*choice.split())
    with torch.device("cpu" if settings.model.is_baseline else "meta"), torch.no_grad():
        network = Network(settings.model.spec(("a", "b"))).eval()
        network.make_loss(settings.model.loss)
        images = torch.zeros(2, settings.model.input_size, settings.model.input_size, 3)
        scores = network(images) if settings.model.is_classifier else network.detect(images)[1]
    assert (len(scores), scores.shape[-1]) == (2, 2)


@pytest.mark.parametrize("model", ["yolo", "fast_yolo", "vgg16"])
def test_the_default_recipe_is_the_papers(model):
    for settings in (load_config(f"model={model}"), load_config(f"experiment=paper_{model}")):
        optim = settings.optim
        assert (optim.lr, optim.weight_decay) == (1e-2, 5e-4)
        assert optim.optimizer == {"_target_": "torch.optim.SGD", "momentum": 0.9}
        assert (optim.batch_size, settings.trainer.max_epochs, settings.model.input_size) == (64, 135, 448)
        assert (settings.data.years, settings.data.train_split) == ([2007, 2012], "trainval")
        paper = {"jitter": 0.2, "flip": "auto", "saturation": 1.5, "exposure": 1.5}
        assert dict(settings.augment) == paper | {
            "zoom": 1,
            "mosaic": 0,
            "close_mosaic": 0,
            "min_box_side": 0.01,
            "extra": (),
        }
    assert (settings.model.batch_norm, settings.data.val_split) == (False, None)


@pytest.mark.parametrize("name", ["sgd", "adamw"])
def test_values_reach_the_objects_that_they_configure(smoke, tmp_path, name):
    settings = load_config(
        *smoke,
        *(f"optim/optimizer={name}", "optim.lr=0.25", "optim.backbone_share=0.5", "optim.weight_decay=0.125"),
        "optim.batch_size=12",
        *("optim.optimizer.momentum=0.75" if name == "sgd" else "optim.optimizer.betas=[0.75,0.9]",),
        *("model.loss.lambda_coord=3", "model.loss.lambda_noobj=0.2", "model.resize=aligned_corners"),
        *(
            "augment.jitter=0.1",
            "augment.zoom=1.3",
            "augment.mosaic=0.4",
            "augment.saturation=1.1",
            "augment.exposure=1.2",
            "data.limit=20",
            "data.protocol=coco",
        ),
        *("data.batch_size=4", "data.num_workers=1", "trainer.precision=32-true", "trainer.log_every_n_steps=7"),
    )
    module, data = build(settings)
    module.trainer = data.trainer = trainer = build_trainer(settings, tmp_path, [], [])
    data.setup("fit")

    groups = make_optimizer(module.named_parameters(), module.optim, module.lr).param_groups
    _, decaying, _, others = groups
    assert [(group["lr"], group["weight_decay"]) for group in groups] == [
        (0.125, 0.125),
        (0.25, 0.125),
        (0.125, 0),
        (0.25, 0),
    ]
    assert (decaying["momentum"] if name == "sgd" else decaying["betas"][0]) == 0.75
    assert ({p.ndim for p in decaying["params"]}, {p.ndim for p in others["params"]}) == ({4}, {1})
    assert (module.loss.lambda_coord, module.loss.lambda_noobj, data.splits.val.protocol) == (3, 0.2, "coco")
    jitter, stretch, _, colour = data.training.transforms
    assert (tuple(jitter.percent), colour.saturation, colour.exposure) == ((-0.1, 0.1), 1.1, 1.2)
    assert (data.training.mosaic.zoom, data.training.mosaic.probability) == (1.3, 0.4)
    assert stretch.rule == data.evaluation.transforms[0].rule == "aligned_corners"
    loader = data.train_dataloader()
    assert (len(loader.dataset), loader.batch_size, loader.num_workers) == (20, 4, 1)
    assert (trainer.accumulate_grad_batches, trainer.precision, trainer.log_every_n_steps) == (3, "32-true", 7)


def test_synchronising_batch_norm_keeps_timms_activations():
    chosen = ["model/backbone=mobilenetv4", "model/head=convolutional", "model.input_size=64"]
    plain, synchronised = (
        build_module(load_config(*chosen, f"trainer.sync_batchnorm={on}"), ("a",)).network.eval()
        for on in (False, True)
    )
    images = torch.randint(256, (1, 64, 64, 3))
    assert any(isinstance(module, BatchNormAct2d) for module in plain.modules())
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in synchronised.modules())
    assert torch.equal(plain(images), synchronised(images))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("optim.lrr=1", "Did you mean lr?"),
        ("+optim.lrr=1", "optim.lrr is not a setting"),
        ("modle=yolo", "modle"),
        ("model=yolov9", "fast_yolo"),
        ("model/backbone=timm", "model.backbone.name"),
        ("optim.lr=-1", "optim.lr"),
        ("optim.lr=nan", "optim.lr"),
        ("data.batch_size=0", "data.batch_size"),
        ("data.years=[2009]", "data.years"),
        ("data.years=[2012]", "data.test_split=null"),
        ("data.val_split=test", "can't be the test split"),
        ("model/head=classifier", "data=imagenet"),
        ("trainer.max_time=600", "DD:HH:MM:SS"),
        ("trainer.max_epochs=null", "needs an end"),
        ("data=custom", "data.root is needed"),
        ("model/head=dense", "model/loss=dense"),
        ("optim.lr=1,2", "--multirun"),
        ("model.loss._target_=yolov1.models.YOLOv1Los", "Did you mean YOLOv1Loss?"),
        ("model.loss._target_=nowhere.Loss", "there is no module nowhere"),
        ("+model.loss.lambda_cord=1", "Did you mean lambda_coord?"),
        ("model.loss.lambda_coord=-1", "model.loss.lambda_coord"),
        ("~model.head.width", "model.head.width is missing"),
        ("+optim.optimizer.momentun=1", "Did you mean momentum?"),
        ("optim.optimizer.momentum=-1", "momentum"),
        ("+optim.optimizer.lr=1", "set optim.lr"),
        ("+optim.scheduler.powr=1", "Did you mean power?"),
        ("+data.yaers=[2007]", "Did you mean years?"),
        ("augment.extra=[{_target_:albumentations.Blur,blur_limt:3}]", "Did you mean blur_limit?"),
        ("+callbacks.a._target_=lightning.pytorch.callbacks.EarlyStopping", "callbacks.a.monitor is missing"),
        ("+callbacks.a._target_=torch.nn.Identity", "not a Lightning Callback"),
        ("+trainer.max_epoch=1", "Did you mean max_epochs?"),
        ("+trainer.gradient_clip_val=1", "optim.max_gradient_norm"),
    ],
)
def test_a_mistake_is_named_before_any_download_and_leaves_nothing(here, mistake, message):
    small = ["model.input_size=32", "model.neck.width=8", *["data.download=false"] * (mistake != "data=custom")]
    with pytest.raises(UserError, match=re.escape(message)):
        train(load_config(*small[2 * (mistake == "data=custom") :], mistake))
    assert not list(here.glob("logs/*/*"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("optim.lrr=1", "Did you mean lr?"),
        ("optim.lr=-1", "optim.lr"),
        ("resume=nowhere", "not a run folder"),
        ("optim.lr=1,2", "--multirun"),
        ("model.loss._target_=mine.Loss", "there is no module mine"),
    ],
)
def test_the_command_line_names_a_mistake_and_leaves_nothing(tmp_path, mistake, message):
    assert message in refusal(*TRAIN, "data.download=false", mistake, cwd=tmp_path)
    assert not list(tmp_path.glob("logs/*/*"))


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["model=mobile_yolo", "data=voc"], (0.5, 0.02, False)),
        (["model=mobile_yolo", "data=custom"], (0, 0.25, True)),
        (["model=mobile_yolo", "data=custom", "augment.mosaic=1", "optim=adamw"], (1, 1, True)),
        (["data=custom"], (0, 0.25, True)),
        (["model=fast_yolo", "data=custom"], (0, 1, None)),
    ],
)
def test_own_data_changes_only_our_recipe_and_yields_to_overrides(overrides, expected):
    settings = load_config(*overrides, "data.root=anywhere")
    even_boxes = settings.model.loss.get("even_boxes")
    assert (settings.augment.mosaic, settings.optim.backbone_share, even_boxes) == expected


@pytest.mark.parametrize("name", ["données", "set (1)", "a,b", "[x]", "it's", "a=b", "2024", "${HOME}", "a\\b"])
def test_any_path_is_taken_as_it_is_typed(here, name):
    (here / name).mkdir()
    assert load_config("data=custom", f"data.root={name}").data.root == here / name


@pytest.mark.parametrize(("data", "expected"), [("voc", ("inside", 8)), ("custom", ("assigned", 2))])
def test_every_cell_inside_an_object_learns_its_box_except_on_own_data(data, expected):
    loss = load_config("model=mobile_yolo", f"data={data}", "data.root=anywhere").model.loss
    assert (loss["box_cells"], loss["box_weight"]) == expected
