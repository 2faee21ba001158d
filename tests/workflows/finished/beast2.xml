<beast namespace="beast.base.core:beast.base.inference:beast.base.inference.operator:beast.base.evolution.alignment:beast.base.evolution.tree.coalescent:beast.base.evolution.operator:beast.base.evolution.sitemodel:beast.base.evolution.substitutionmodel:beast.base.evolution.likelihood" version="2.7"><data id="d" spec="Alignment">
<sequence spec="Sequence" taxon="ant" totalcount="4" value="GTTCCCAGACRGTTTTGTGGTCAAATATGATCATATACATCTGGGCCCATTCGCCGACTATCATACTATGTGCTACTCAA"/>
<sequence spec="Sequence" taxon="bee" totalcount="4" value="GCTTCCAAACCGTTTTGCGGGCAAGTAGGATCATATACATCTGGGCCTATTCGCCGACTATCATACTATGGGCTACCCAA"/>
<sequence spec="Sequence" taxon="cod" totalcount="4" value="GTCCCCAAACCGTCTTTTGGTTCAGTATGATCATATACATCAGGGCCGACTCGCTGACTATCATATTGTGTGCTACTCAA"/>
<sequence spec="Sequence" taxon="doe" totalcount="4" value="GTTCCCAGACRGTTTTCTAGATAGGTATGATCATATGCATCTGAGCCCATTCGCCGACTATCATACTGTGTGCTACTCAA"/>
<sequence spec="Sequence" taxon="elk_2" totalcount="4" value="GCTTCCAAACCGTCTTCTGGATGTATATGATCATATGCATCTGAGCCCACTCGAAGTCTATCATACTCTACGCTACTCAA"/></data>
<run spec="MCMC" chainLength="400">
<state spec="State"><tree id="Tree.t:tree" spec="beast.base.evolution.tree.Tree" name="stateNode"><taxonset spec="TaxonSet" alignment="@d"/></tree><parameter id="gammaShape.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >0.5</parameter><parameter id="mutationRate.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="freqParameter.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" dimension="4" upper="1.0">0.25</parameter><parameter id="rateAC.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="rateAG.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="rateAT.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="rateCG.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="rateGT.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="proportionInvariant.s:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" upper="1.0">0.2</parameter><parameter id="gammaShape.s:geneB" spec="parameter.RealParameter" name="stateNode" lower="0.0" >0.5</parameter><parameter id="mutationRate.s:geneB" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="freqParameter.s:geneB" spec="parameter.RealParameter" name="stateNode" lower="0.0" dimension="4" upper="1.0">0.25</parameter><parameter id="kappa.s:geneB" spec="parameter.RealParameter" name="stateNode" lower="0.0" >2</parameter><parameter id="gammaShape.s:geneC" spec="parameter.RealParameter" name="stateNode" lower="0.0" >0.5</parameter><parameter id="mutationRate.s:geneC" spec="parameter.RealParameter" name="stateNode" lower="0.0" >1</parameter><parameter id="kappa.s:geneC" spec="parameter.RealParameter" name="stateNode" lower="0.0" >2</parameter><parameter id="ucldMean.c:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >0.3</parameter><parameter id="ucldStdev.c:geneA" spec="parameter.RealParameter" name="stateNode" lower="0.0" >0.3</parameter>
<stateNode id="cats" spec="parameter.IntegerParameter" dimension="8">1</stateNode></state><init spec="RandomTree" estimate="false" initial="@Tree.t:tree" taxa="@d"><populationModel spec="ConstantPopulation" popSize="1.0"/></init>
<distribution id="posterior" spec="CompoundDistribution">
<distribution id="prior" spec="CompoundDistribution">
<distribution spec="beast.base.evolution.speciation.YuleModel" birthDiffRate="1.0" tree="@Tree.t:tree"/></distribution>
<distribution id="likelihood" spec="CompoundDistribution">
<distribution id="treeLikelihood.geneA" spec="TreeLikelihood" tree="@Tree.t:tree"><data id="geneA" spec="FilteredAlignment" data="@d" filter="2-46"/>
<siteModel spec="SiteModel" gammaCategoryCount="4" shape="@gammaShape.s:geneA" mutationRate="@mutationRate.s:geneA" proportionInvariant="@proportionInvariant.s:geneA"><substModel spec="GTR" rateAC="@rateAC.s:geneA" rateAG="@rateAG.s:geneA" rateAT="@rateAT.s:geneA" rateCG="@rateCG.s:geneA" rateGT="@rateGT.s:geneA"><parameter spec="parameter.RealParameter" name="rateCT">1.0</parameter><frequencies spec="Frequencies" frequencies="@freqParameter.s:geneA"/></substModel></siteModel><branchRateModel id="br" spec="beast.base.evolution.branchratemodel.UCRelaxedClockModel" clock.rate="@ucldMean.c:geneA" rateCategories="@cats" tree="@Tree.t:tree"><distr spec="beast.base.inference.distribution.LogNormalDistributionModel" S="@ucldStdev.c:geneA" meanInRealSpace="true" M="1.0"/></branchRateModel></distribution>
<distribution id="treeLikelihood.geneB" spec="TreeLikelihood" tree="@Tree.t:tree"><data id="geneB" spec="FilteredAlignment" data="@d" filter="47-65"/>
<siteModel spec="SiteModel" gammaCategoryCount="6" shape="@gammaShape.s:geneB" mutationRate="@mutationRate.s:geneB" ><substModel spec="HKY" kappa="@kappa.s:geneB"><frequencies spec="Frequencies" frequencies="@freqParameter.s:geneB"/></substModel></siteModel><branchRateModel idref="br"/></distribution>
<distribution id="treeLikelihood.geneC" spec="TreeLikelihood" tree="@Tree.t:tree"><data id="geneC" spec="FilteredAlignment" data="@d" filter="66-79"/>
<siteModel spec="SiteModel" gammaCategoryCount="4" shape="@gammaShape.s:geneC" mutationRate="@mutationRate.s:geneC" ><substModel spec="HKY" kappa="@kappa.s:geneC"><frequencies spec="Frequencies" data="@geneC"/></substModel></siteModel><branchRateModel idref="br"/></distribution></distribution></distribution>
<operator spec="ScaleOperator" parameter="@gammaShape.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@rateAC.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@rateAG.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@rateAT.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@rateCG.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@rateGT.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@proportionInvariant.s:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@gammaShape.s:geneB" weight="1"/>
<operator spec="ScaleOperator" parameter="@kappa.s:geneB" weight="1"/>
<operator spec="ScaleOperator" parameter="@gammaShape.s:geneC" weight="1"/>
<operator spec="ScaleOperator" parameter="@kappa.s:geneC" weight="1"/>
<operator spec="ScaleOperator" parameter="@ucldMean.c:geneA" weight="1"/>
<operator spec="ScaleOperator" parameter="@ucldStdev.c:geneA" weight="1"/>
<operator spec="DeltaExchangeOperator" delta="0.02" weight="1"><parameter idref="freqParameter.s:geneA"/></operator>
<operator spec="DeltaExchangeOperator" delta="0.02" weight="1"><parameter idref="freqParameter.s:geneB"/></operator>
<operator spec="DeltaExchangeOperator" delta="0.2" weight="1"><parameter idref="mutationRate.s:geneA"/><parameter idref="mutationRate.s:geneB"/><parameter idref="mutationRate.s:geneC"/></operator>
<operator spec="Exchange" tree="@Tree.t:tree" weight="10"/>
<operator spec="WilsonBalding" tree="@Tree.t:tree" weight="5"/>
<operator spec="beast.base.evolution.operator.Uniform" tree="@Tree.t:tree" weight="10"/>
<operator spec="UniformOperator" parameter="@cats" weight="3"/>
<logger spec="Logger" fileName="r.log" logEvery="100" sanitiseHeaders="true" sort="smart">
<log idref="posterior"/>
<log idref="likelihood"/>
<log idref="prior"/>
<log idref="treeLikelihood.geneA"/>
<log idref="treeLikelihood.geneB"/>
<log idref="treeLikelihood.geneC"/>
<log idref="mutationRate.s:geneA"/>
<log idref="mutationRate.s:geneB"/>
<log idref="mutationRate.s:geneC"/>
<log idref="gammaShape.s:geneA"/>
<log idref="rateAC.s:geneA"/>
<log idref="rateAG.s:geneA"/>
<log idref="rateAT.s:geneA"/>
<log idref="rateCG.s:geneA"/>
<log idref="rateGT.s:geneA"/>
<log idref="proportionInvariant.s:geneA"/>
<log idref="gammaShape.s:geneB"/>
<log idref="kappa.s:geneB"/>
<log idref="gammaShape.s:geneC"/>
<log idref="kappa.s:geneC"/>
<log idref="ucldMean.c:geneA"/>
<log idref="ucldStdev.c:geneA"/>
<log idref="freqParameter.s:geneA"/>
<log idref="freqParameter.s:geneB"/></logger>
<logger spec="Logger" fileName="r.trees" logEvery="100" mode="tree">
<log spec="beast.base.evolution.TreeWithMetaDataLogger" tree="@Tree.t:tree" branchratemodel="@br"/></logger></run></beast>