import pytest
import torch
from helpers import REPOSITORY, TRAIN, refusal, settings_for
from timm.layers import BatchNormAct2d

from yolov1.training import assemble

CHOICES = [
    f"{'experiment=ablation ' * (group == 'ablation')}{group}={file.stem} data.root=anywhere"
    for group in ("model", "data", "trainer", "logger", "experiment", "optim", "augment", "ablation")
    for file in sorted((REPOSITORY / "conf" / group).glob("*.yaml"))
    if file.stem != "from_weights"
]


@pytest.mark.parametrize("choice", CHOICES)
def test_every_choice_gives_a_network(choice):
    settings = settings_for(*choice.split())
    with torch.device("cpu" if settings.model.is_baseline else "meta"), torch.no_grad():
        network = assemble.build_network(settings, ("a", "b")).eval()
        images = torch.zeros(2, settings.model.input_size, settings.model.input_size, 3)
        scores = network(images) if settings.model.is_classifier else network.detect(images)[1]
    assert (len(scores), scores.shape[-1]) == (2, 2)


@pytest.mark.parametrize("model", ["yolo", "fast_yolo", "vgg16"])
def test_the_default_recipe_is_the_papers(model):
    for settings in (settings_for(f"model={model}"), settings_for(f"experiment=paper_{model}")):
        optim = settings.optim
        assert (optim.name, optim.lr, optim.momentum, optim.weight_decay) == ("sgd", 1e-2, 0.9, 5e-4)
        assert (optim.batch_size, settings.trainer.max_epochs, settings.model.input_size) == (64, 135, 448)
        assert (settings.data.years, settings.data.train_split) == ((2007, 2012), "trainval")
        paper = {"jitter": 0.2, "flip": True, "saturation": 1.5, "exposure": 1.5}
        assert dict(settings.augment) == paper | {"zoom": 1, "mosaic": 0}
    assert (settings.model.batch_norm, settings.data.val_split) == (False, None)


@pytest.mark.parametrize("name", ["sgd", "adamw"])
def test_values_reach_the_objects_that_they_configure(smoke, tmp_path, name):
    settings = settings_for(
        *smoke,
        *f"optim.name={name} optim.lr=0.25 optim.momentum=0.75 optim.weight_decay=0.125 optim.batch_size=12".split(),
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
    data = assemble.build_data(settings)
    network = assemble.build_network(settings, data.source.classes)
    module = assemble.build_module(settings, network, data)
    module.trainer = data.trainer = trainer = assemble.build_trainer(settings, tmp_path)
    data.setup("fit")

    decaying, others = module.configure_optimizers().param_groups
    assert (decaying["lr"], decaying["weight_decay"], others["weight_decay"]) == (0.25, 0.125, 0)
    assert (decaying["momentum"] if name == "sgd" else decaying["betas"][0]) == 0.75
    assert ({p.ndim for p in decaying["params"]}, {p.ndim for p in others["params"]}) == ({4}, {1})
    assert (module.loss.lambda_coord, module.loss.lambda_noobj, module.protocol) == (3, 0.2, "coco")
    jitter, stretch, _, colour = data.training.transforms
    assert (tuple(jitter.percent), colour.saturation, colour.exposure) == ((-0.1, 0.1), 1.1, 1.2)
    assert (data.training.collage.zoom, data.training.collage.mosaic) == (1.3, 0.4)
    assert stretch.rule == data.scoring.transforms[0].rule == "aligned_corners"
    loader = data.train_dataloader()
    assert (len(loader.dataset), loader.batch_size, loader.num_workers) == (20, 4, 1)
    assert (trainer.accumulate_grad_batches, trainer.precision, trainer.log_every_n_steps) == (3, "32-true", 7)


def test_synchronising_batch_norm_keeps_timms_activations():
    chosen = ["model.backbone.name=mobilenetv4_conv_small", "model/head=convolutional", "model.input_size=64"]
    plain, synchronised = (
        assemble.build_network(settings_for(*chosen, f"trainer.sync_batchnorm={on}"), ("a",)).eval()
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
        ("data.years=[2008]", "data.years"),
        ("data.years=[2012]", "data.test_split=null"),
        ("data.val_split=test", "can't be the test split"),
        ("model/head=classifier", "data=imagenet"),
        ("trainer.max_time=600", "DD:HH:MM:SS"),
        ("trainer.max_epochs=null", "needs an end"),
        ("data=custom", "data.root is needed"),
        ("model/head=dense", "model/loss=dense"),
        ("resume=nowhere", "not a run folder"),
        ("optim.lr=1,2", "--multirun"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, mistake, message):
    assert message in refusal(*TRAIN, *["data.download=false"] * (mistake != "data=custom"), mistake, cwd=tmp_path)
    assert not list(tmp_path.glob("logs/*/*"))


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["model=mobile_yolo", "data=voc"], (0.5, 0.075, False)),
        (["model=mobile_yolo", "data=custom"], (0, 0.25, True)),
        (["model=mobile_yolo", "data=custom", "augment.mosaic=1", "optim=adamw"], (1, 1, True)),
        (["model=fast_yolo", "data=custom"], (0, 1, None)),
    ],
)
def test_own_data_changes_only_our_recipe_and_yields_to_overrides(overrides, expected):
    settings = settings_for(*overrides, "data.root=anywhere")
    even_boxes = getattr(settings.model.loss, "even_boxes", None)
    assert (settings.augment.mosaic, settings.optim.backbone_share, even_boxes) == expected
