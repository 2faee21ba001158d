#NEXUS
[ID: 3499874886]
[Param: tree{all}]
begin trees;
   translate
       1 ant,
       2 bee,
       3 cod,
       4 doe,
       5 elk_2;
   tree gen.0 [&B IgrBrlens{all}] = [&R] [&clockrate=4.978707e-02] ((3:4.978707e-02[&B IgrBrlens{all} 4.978707e-02],(5:2.489353e-02[&B IgrBrlens{all} 2.489353e-02],1:2.489353e-02[&B IgrBrlens{all} 2.489353e-02]):2.489353e-02[&B IgrBrlens{all} 2.489353e-02]):2.489353e-02[&B IgrBrlens{all} 2.489353e-02],(4:3.734030e-02[&B IgrBrlens{all} 3.734030e-02],2:3.734030e-02[&B IgrBrlens{all} 3.734030e-02]):3.734030e-02[&B IgrBrlens{all} 3.734030e-02]);
   tree gen.100 [&B IgrBrlens{all}] = [&R] [&clockrate=4.978707e-02] (5:9.838654e-02[&B IgrBrlens{all} 1.004893e-01],((2:7.344593e-02[&B IgrBrlens{all} 7.009153e-02],(4:4.462471e-02[&B IgrBrlens{all} 4.410817e-02],1:4.462471e-02[&B IgrBrlens{all} 4.787487e-02]):2.882123e-02[&B IgrBrlens{all} 3.135525e-02]):2.076771e-02[&B IgrBrlens{all} 2.076771e-02],3:9.421365e-02[&B IgrBrlens{all} 9.905334e-02]):4.172889e-03[&B IgrBrlens{all} 4.172889e-03]);
   tree gen.200 [&B IgrBrlens{all}] = [&R] [&clockrate=7.107454e-02] ((4:1.295750e-01[&B IgrBrlens{all} 1.480663e-01],(2:7.142936e-02[&B IgrBrlens{all} 7.600194e-02],1:7.142936e-02[&B IgrBrlens{all} 6.947802e-02]):5.814569e-02[&B IgrBrlens{all} 6.788569e-02]):3.557358e-02[&B IgrBrlens{all} 3.183571e-02],(3:9.617643e-02[&B IgrBrlens{all} 1.037514e-01],5:9.617643e-02[&B IgrBrlens{all} 9.853308e-02]):6.897220e-02[&B IgrBrlens{all} 6.868551e-02]);
   tree gen.300 [&B IgrBrlens{all}] = [&R] [&clockrate=9.920196e-02] (((3:1.411609e-01[&B IgrBrlens{all} 1.522788e-01],(4:1.042725e-01[&B IgrBrlens{all} 1.105451e-01],1:1.042725e-01[&B IgrBrlens{all} 9.297282e-02]):3.688835e-02[&B IgrBrlens{all} 4.525305e-02]):3.757364e-02[&B IgrBrlens{all} 4.009830e-02],5:1.787345e-01[&B IgrBrlens{all} 1.939250e-01]):3.367580e-02[&B IgrBrlens{all} 3.156987e-02],2:2.124103e-01[&B IgrBrlens{all} 2.275214e-01]);
   tree gen.400 [&B IgrBrlens{all}] = [&R] [&clockrate=7.958759e-02] (3:1.771478e-01[&B IgrBrlens{all} 1.845399e-01],(4:1.462664e-01[&B IgrBrlens{all} 1.550652e-01],((2:6.301763e-02[&B IgrBrlens{all} 6.750078e-02],1:6.301763e-02[&B IgrBrlens{all} 5.763243e-02]):7.532259e-02[&B IgrBrlens{all} 6.213104e-02],5:1.383402e-01[&B IgrBrlens{all} 1.500977e-01]):7.926208e-03[&B IgrBrlens{all} 7.430540e-03]):3.088134e-02[&B IgrBrlens{all} 4.249385e-02]);
end;
